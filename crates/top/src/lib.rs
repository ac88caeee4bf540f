//! `top`: threads read the host, the daemon and the keyboard, and one loop draws what they send.

mod app;
mod daemon;
mod demo;
mod detail;
mod draw;
mod readings;
mod sheet;
mod table;
mod terminal;
mod views;
mod watch;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use host::Root;
use ratatui::crossterm::event::{self, Event};

use self::app::{App, Mode, Request};
use self::daemon::{FabricReading, Wanted};
use self::readings::Readings;
use self::terminal::Screen;
use self::views::nodes_of;
use self::watch::HostReading;

pub use self::daemon::{Client, USUAL_ADDRESS, address};
pub use self::views::View;

/// While the terminal is blocked, as by a stalled SSH connection, readers wait after this many.
const MAX_WAITING: usize = 64;

pub struct Options {
    /// The address of a daemon, for the views of the fabric.
    pub daemon: Option<String>,
    pub interval: Duration,
    pub view: Option<View>,
    pub sysroot: Option<PathBuf>,
    pub demo: bool,
}

enum Message {
    Input(io::Result<Event>),
    Signal(i32),
    Host(Box<HostReading>),
    Fabric(Box<Result<FabricReading>>),
}

impl Options {
    pub fn run(self) -> Result<()> {
        let root = match &self.sysroot {
            Some(folder) => Root::saved(folder)
                .with_context(|| format!("{} holds no sys/", folder.display()))?,
            None => Root::live(),
        };
        let has_adapter = self.demo || !root.dir("sys/class/infiniband").children().is_empty();
        ensure!(
            has_adapter || self.daemon.is_some(),
            "this machine has no RDMA adapter. Give --daemon to watch a fabric from here, or try --demo."
        );
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal(),
            "top needs a terminal: over SSH, use `ssh -t`. For a script, see `ibscope check --json`."
        );

        let (sender, messages) = mpsc::sync_channel(MAX_WAITING);
        let address = if self.demo {
            let (address, readings) = self::demo::start(self.interval)?;
            forward(readings.map(Box::new).map(Message::Host), &sender);
            Some(address)
        } else {
            forward(watch::readings(root, self.interval).map(Box::new).map(Message::Host), &sender);
            self.daemon
        };
        let (requests, received) = mpsc::channel();
        if let Some(client) = address.clone().map(Client::new) {
            forward(
                client.readings(self.interval, received).map(Box::new).map(Message::Fabric),
                &sender,
            );
        }

        let signals = sender.clone();
        let screen = Screen::take(move |signal| drop(signals.send(Message::Signal(signal))));
        let screen = screen.context("cannot take over the terminal")?;
        forward(std::iter::repeat_with(event::read).map(Message::Input), &sender);

        let view = self.view.unwrap_or(if has_adapter { View::Ports } else { View::Sickest });
        let readings = Readings::new(address, self.demo);
        Top { screen, app: App::new(view), readings, requests, wanted: Wanted::default() }
            .run(&messages)
    }
}

fn forward(mut messages: impl Iterator<Item = Message> + Send + 'static, to: &SyncSender<Message>) {
    let to = to.clone();
    std::thread::spawn(move || messages.all(|message| to.send(message).is_ok()));
}

struct Top {
    screen: Screen,
    app: App,
    readings: Readings,
    requests: Sender<Wanted>,
    wanted: Wanted,
}

impl Top {
    fn run(mut self, messages: &Receiver<Message>) -> Result<()> {
        self.refresh(|_| true, false);
        loop {
            let Self { screen, app, readings, .. } = &mut self;
            screen.draw(|frame| draw::screen(frame, app, readings)).context("cannot draw")?;
            for message in
                [messages.recv()?].into_iter().chain(messages.try_iter().take(MAX_WAITING))
            {
                match self.take(message)? {
                    Some(Request::Quit) => return Ok(()),
                    Some(Request::Signal(signal)) => self.screen.execute(signal)?,
                    Some(Request::Redraw) => self.screen.clear()?,
                    None => {}
                }
            }
            self.send_wanted();
        }
    }

    fn take(&mut self, message: Message) -> Result<Option<Request>> {
        match message {
            Message::Signal(signal) => return Ok(Some(Request::Signal(signal))),
            Message::Input(event) => {
                let key = event.context("cannot read the keyboard")?.as_key_press_event();
                let request = key.and_then(|key| self.app.press(key));
                self.refresh(View::is_of_links, false);
                return Ok(request);
            }
            Message::Host(reading) => {
                self.readings.take_host(*reading);
                self.refresh(|view| !view.is_of_links(), true);
            }
            Message::Fabric(reading) => {
                let is_new = self.readings.take_fabric(*reading);
                self.refresh(|view| view.is_of_links() || view == View::Findings, is_new);
            }
        }
        Ok(None)
    }

    /// Makes these views' sheets again. `is_new` adds their values to the charts.
    fn refresh(&mut self, which: impl Fn(View) -> bool, is_new: bool) {
        for tab in self.app.tabs.iter_mut().filter(|tab| which(tab.view)) {
            tab.sheet = tab.view.sheet(&self.readings, &tab.filter);
            if is_new {
                tab.chart();
            }
        }
    }

    fn send_wanted(&mut self) {
        let App { tabs, view, mode, .. } = &self.app;
        let nodes = |view: View| nodes_of(&tabs[view as usize].filter).to_owned();
        let is_open = view.is_of_links() && matches!(mode, Mode::Open(_));
        let open = tabs[*view as usize].chosen.clone().filter(|_| is_open);
        let wanted = Wanted { busiest: nodes(View::Busiest), sickest: nodes(View::Sickest), open };
        if wanted != self.wanted {
            self.wanted = wanted.clone();
            // With no daemon, nobody listens.
            let _ = self.requests.send(wanted);
        }
    }
}
