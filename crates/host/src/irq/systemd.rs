//! The unit that runs `irq apply` at every boot.

use std::path::Path;

use itertools::Itertools;
use model::text::shell_word;

/// It plans again at each boot, since IRQ numbers do not last.
pub fn unit(program: &Path, arguments: &[String]) -> String {
    let program = unit_word(&program.to_string_lossy());
    let arguments = arguments.iter().map(|word| format!(" {}", unit_word(word))).join("");
    format!(
        "# Save as /etc/systemd/system/ibscope-irq.service, then: systemctl enable ibscope-irq\n\
         # irqbalance undoes this unless it is stopped, or bans these IRQs.\n\
         [Unit]\n\
         Description=Give each RDMA interrupt its CPU\n\
         Wants=network-online.target\n\
         After=network-online.target rdma-hw.target openibd.service irqbalance.service\n\
         \n\
         [Service]\n\
         Type=oneshot\n\
         RemainAfterExit=yes\n\
         ExecStart={program} irq apply{arguments} --fail-on=error\n\
         \n\
         [Install]\n\
         WantedBy=multi-user.target\n"
    )
}

/// One word of a unit's command line, whose rules are not the shell's.
fn unit_word(word: &str) -> String {
    let word = model::text::printable(word).replace('%', "%%").replace('$', "$$");
    if shell_word(&word) == word {
        word
    } else {
        format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\""))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_in_a_unit_stays_one_word() {
        assert_eq!(super::unit_word("--cpus=0-3,8"), "--cpus=0-3,8");
        assert_eq!(super::unit_word("/my \"bin\"/%h$A\nB"), "\"/my \\\"bin\\\"/%%h$$A\u{fffd}B\"");
    }
}
