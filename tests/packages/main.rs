//! Man pages, completions and the packages, judged by the programs that will read them.

use std::path::Path;
use std::process::Command;

use lab::{Ran, need};

fn ibscope(arguments: &[&str]) -> Ran {
    Ran::of(Command::new(env!("CARGO_BIN_EXE_ibscope")).args(arguments))
}

fn shell(script: &str, folder: &Path) -> String {
    let mut bash = Command::new("bash");
    Ran::of(bash.args(["-euo", "pipefail", "-c", script]).current_dir(folder)).success().stdout
}

#[test]
fn every_command_has_a_man_page_that_groff_accepts() {
    need!(lab::tool("groff"));
    let folder = tempfile::tempdir().unwrap();
    ibscope(&["generate", "man", folder.path().join("man1").to_str().unwrap()]).success();
    assert_eq!(shell("groff -k -man -Tutf8 -ww -z man1/*.1 2>&1", folder.path()), "");

    let help = ibscope(&["--help"]).success().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names =
        listed.take_while(|line| !line.is_empty()).filter_map(|it| it[2..].split(' ').next());
    let names = Vec::from_iter(names.filter(|name| !["", "help"].contains(name)));
    assert!(names.contains(&"check"), "{help}");
    for name in names {
        assert!(folder.path().join(format!("man1/ibscope-{name}.1")).exists(), "{name}");
    }
    let page =
        shell("groff -k -man -Tascii -P-cbou man1/ibscope-irq-apply.1 | tr -s ' '", folder.path());
    assert!(page.contains("ibscope irq apply [") && page.contains("--cpus"), "{page}");

    let refused = ibscope(&["generate", "man", "/dev/null/man1"]).exits(2);
    assert!(refused.stderr.contains("cannot write man pages"), "{refused:?}");
}

#[test]
fn bash_completes_commands_and_flags_and_zsh_reads_its_script() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["bash", "zsh"] {
        let script = ibscope(&["generate", "completions", name]).success().stdout;
        std::fs::write(folder.path().join(name), script).unwrap();
    }
    for (typed, completed) in
        [("ir", "irq"), ("irq apply --cp", "--cpus"), ("top --view si", "sickest")]
    {
        let script = format!(
            r#"set +eu; . ./bash; COMP_WORDS=(ibscope {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _ibscope ibscope "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        assert_eq!(shell(&script, folder.path()).trim(), completed);
    }
    Ran::of(need!(lab::tool("zsh")).args(["-n", "zsh"]).current_dir(&folder)).success();
}

#[test]
fn the_glibc_check_refuses_what_an_older_system_lacks() {
    need!(lab::tool("cc").and(lab::tool("objdump")));
    let folder = tempfile::tempdir().unwrap();
    shell(
        "echo 'int getrandom(); int f() { return getrandom(); }' | cc -shared -xc - -o random.so
         echo 'int f(), puts(); int g() { return f() + puts(); }' >user.c
         cc -shared -fPIC -fno-builtin user.c -o user.so ./random.so",
        folder.path(),
    );
    let check = |arguments: [&str; 2]| {
        let mut script = Command::new(lab::project("packaging/check-glibc"));
        Ran::of(script.args(arguments).current_dir(&folder))
    };
    assert_eq!(check(["2.25", "random.so"]).success().stdout, "random.so needs glibc 2.25\n");
    assert!(check(["2.9", "random.so"]).exits(1).stderr.contains("needs glibc 2.25"));
    assert!(check(["2.28", "user.so"]).exits(1).stderr.contains("no part of glibc"));
}

/// The binary that `scripts/package` builds takes too long for a test, so this one is wrapped.
#[test]
fn the_three_packages_hold_the_same_working_program() {
    for tool in ["cpio", "dpkg-deb", "jq", "rpmbuild", "strip"] {
        need!(lab::tool(tool));
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut strip = Command::new("strip");
    Ran::of(strip.args([env!("CARGO_BIN_EXE_ibscope"), "-o", "ibscope"]).current_dir(&folder))
        .success();
    let mut assemble = Command::new(lab::project("packaging/assemble"));
    assemble.args(["ibscope", "2.28", "."]).env("SOURCE_DATE_EPOCH", "1700000000");
    Ran::of(assemble.current_dir(&folder)).success();
    let shell = |script: &str| shell(script, folder.path());
    shell(
        "sha256sum --check SHA256SUMS; mkdir -p deb rpm tar/usr
         dpkg-deb --extract ./*.deb deb
         rpm2cpio ./*.rpm | cpio --quiet -idD rpm
         tar -C tar/usr --strip-components=1 -xf ./*.tar.gz",
    );

    for (kind, zsh) in
        [("deb", "vendor-completions"), ("rpm", "site-functions"), ("tar", "site-functions")]
    {
        shell(&format!(
            "cd {kind}/usr; cmp bin/ibscope ../../ibscope
             grep -q '^ExecStart=.*ibscope serve' lib/systemd/system/ibscope.service
             grep -q '^ExecStart=.*ibscope sm --apply' lib/systemd/system/ibscope-sm.service
             cd share; ls man/man1/ibscope{{,-check,-serve}}.1.gz doc/ibscope/{{README.md,docs/install.md}}
             ls ibscope/{{alerts.yml,grafana-dashboard.json}} bash-completion/completions/ibscope
             ls zsh/{zsh}/_ibscope fish/vendor_completions.d/ibscope.fish
             zgrep -c '^======== clap ' doc/ibscope/THIRD-PARTY.gz"
        ));
        assert_eq!(shell(&format!("find {kind} -mindepth 2 -perm /022 -o ! -perm -004")), "");
        let mut check = Command::new(folder.path().join(kind).join("usr/bin/ibscope"));
        Ran::of(check.args(["check", "--demo"])).exits(1);
    }
    assert_eq!(shell("dpkg-deb --field ./*.deb Depends"), "libc6 (>= 2.28)\n");
    assert!(shell("rpm --query --requires --package ./*.rpm").contains("glibc >= 2.28\n"));
}
