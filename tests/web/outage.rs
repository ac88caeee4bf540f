//! The page while things fail in ibsim. `web/tests/outage.test.js` says what to do, and when.

use std::io::Read;
use std::net::{TcpListener, TcpStream};

use lab::daemon::Daemon;
use lab::ibsim::{Ibsim, fat_tree};
use lab::{Ran, need};
use rustix::process::Signal;

use crate::IBSCOPE;

#[test]
fn the_page_holds_while_links_hosts_and_the_daemon_come_and_go() {
    let mut node = need!(lab::node(IBSCOPE));
    let mut sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.manage();
    sim.run("ibportstate -D 0,1,4,4 4 width 1").success();
    let serve = || {
        let mut command = sim.daemon(IBSCOPE);
        command.args("serve --state state --sweep-time 0.5".split(' '));
        command
    };
    let mut daemon = Daemon::start(&mut serve());
    let (address, orders) = (daemon.address.clone(), TcpListener::bind("127.0.0.1:0").unwrap());
    let at = orders.local_addr().unwrap();
    node.args(["--test", "outage.test.js"])
        .env("DAEMON", daemon.url() + "/")
        .env("LAB", at.port().to_string());
    let browser = std::thread::spawn(move || {
        let ran = Ran::of(&mut node);
        TcpStream::connect(at).unwrap();
        ran
    });
    for mut connection in orders.incoming().map(Result::unwrap) {
        let mut order = String::new();
        connection.read_to_string(&mut order).unwrap();
        match order.as_str() {
            "" => break,
            "stop" => assert_eq!(daemon.end(Signal::TERM), Some(0)),
            "start" => {
                daemon = Daemon::background(serve().args(["--listen", &address])).listening()
            }
            command => sim.say(command),
        }
    }
    browser.join().unwrap().success();
}
