//! The flags that say how to reach the subnet.

use lab::ibsim::{Ibsim, Mads, fat_tree};
use lab::{Ran, need};

use crate::{IBSCOPE, ibscope, live, unwrapped};

#[test]
fn a_port_is_chosen_by_adapter_and_number() {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    live(&sim, "fabric discover -C ibsim0 -P 1 -t 1000").success();
    for (flags, port) in [("-C mlx9_9", "on mlx9_9"), ("-C ibsim0 -P 7", "ibsim0:7")] {
        let ran = sim.run(&format!("{IBSCOPE} fabric discover {flags}")).exits(2);
        assert!(
            unwrapped(&ran.stderr).contains(&format!("no usable InfiniBand port {port}.")),
            "{ran:?}"
        );
    }
    sim.say(r#"Unlink "H0"[1]"#);
    let ran = sim.run(&format!("{IBSCOPE} fabric discover")).exits(2);
    assert!(ran.stderr.contains("ibsim0:1 is down"), "{ran:?}");
}

#[test]
fn without_the_flag_check_and_snapshot_send_no_mad() {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    for command in ["check", "snapshot"] {
        assert_eq!(Mads::of(&Ran::of(sim.counted(IBSCOPE).arg(command))), None);
    }
}

#[test]
fn a_snapshot_does_not_hold_the_m_key() {
    const KEY: u64 = 0x5ec2_e75e_c2e7;
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.route();
    let ran = live(&sim, &format!("snapshot --fabric --m-key {KEY:#x}")).success();
    assert!(ran.stdout.contains("H7 mlx5_0"));
    let all = ran.stdout + &ran.stderr;
    assert!(!all.contains(&format!("{KEY:x}")) && !all.contains(&KEY.to_string()));
}

#[test]
fn neither_an_error_nor_the_help_repeats_the_m_key() {
    for key in ["0x5ec2e7z", "-5ec2e7", "5ec2e7"] {
        let ran = Ran::of(ibscope("fabric discover --m-key").arg(key)).exits(2);
        assert!(ran.stderr.contains("64-bit number") && !ran.stderr.contains("5ec2e7"), "{ran:?}");
    }
    let help =
        Ran::of(ibscope("fabric discover --help").env("IBSCOPE_M_KEY", "0x5ec2e7")).success();
    assert!(help.stdout.contains("IBSCOPE_M_KEY") && !help.stdout.contains("5ec2e7"));
}
