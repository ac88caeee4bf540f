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

/// Runs ibscope where ibsim's port is one of several, each given as its name, its link layer, its
/// state and its CapabilityMask.
fn among_other_ports(sim: &Ibsim, others: &[(&str, &str, &str, &str)], line: &str) -> Ran {
    let mut script = String::from("set -e\n");
    for (name, layer, state, mask) in others {
        // ibsim's library looks for sysfs in a folder named after the process.
        script += &format!(
            "mkdir -p sys-$$/sys/class/infiniband/{name}/ports/1/{{gids,pkeys}}
            (cd sys-$$/sys/class/infiniband/{name}
            echo '1: CA' >node_type; echo 0:0:0:1 | tee node_guid >sys_image_guid; cd ports/1
            echo 0 | tee lid lid_mask_count sm_lid sm_sl >rate; echo fe80:0:0:0:0:0:0:1 >gids/0
            echo 0xffff >pkeys/0; echo {layer} >link_layer; echo {mask} >cap_mask
            echo '{state}' >state; echo '5: LinkUp' >phys_state)\n"
        );
    }
    let mut shell = sim.daemon("bash");
    let preload = shell.get_envs().find(|(name, _)| *name == "LD_PRELOAD").unwrap().1.unwrap();
    script += &format!("LD_PRELOAD={} exec {IBSCOPE} {line}", preload.display());
    Ran::of(shell.env_remove("LD_PRELOAD").args(["-c", &script]))
}

#[test]
fn the_default_port_is_one_that_can_query_the_subnet() {
    // No subnet manager has run, so ibsim's own port is the only one that is not active.
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    let others = [
        ("bnxt_re0", "Ethernet", "4: ACTIVE", "0x0"),
        ("hca_down", "InfiniBand", "1: DOWN", "0x0"),
        ("hca_vf", "InfiniBand", "4: ACTIVE", "0x400"),
    ];
    let found = among_other_ports(&sim, &others, "fabric discover").success();
    assert!(found.stdout.contains("H7 mlx5_0"));
    let refused = among_other_ports(&sim, &others, "fabric discover -C hca_vf").exits(2);
    assert!(
        unwrapped(&refused.stderr).contains("hca_vf:1 has no SMI (IsSMDisabled)"),
        "{refused:?}"
    );
}

#[test]
fn the_defaults_of_infiniband_diags_are_ours_too() {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    let write = |file: &str, text: &str| {
        let file = sim.folder().join("etc").join(file);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    };
    let run = |line: &str| {
        Ran::of(sim.command(IBSCOPE).env("IBSCOPE_SYSCONFDIR", "etc").args(line.split(' ')))
    };
    write("infiniband-diags/ibdiag.conf", "#CA=mlx4_0\nCA=mlx9_9\n");
    let message = unwrapped(&run("fabric discover").exits(2).stderr);
    assert!(message.contains("ibdiag.conf") && message.contains("on mlx9_9"), "{message}");

    let origin = &run("fabric discover -C ibsim0 --json").success().json()["origin"];
    write("rdma/ib-node-name-map", &format!("{} \"login1\"\n", origin["guid"].as_str().unwrap()));
    assert_eq!(run("fabric discover -C ibsim0 --json").json()["origin"]["name"], "login1");
}
