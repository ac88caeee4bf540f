//! Reaches the live subnet: the flags that say how, and discovery with progress.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use fabric::Depth;
use import::fabric::ibdiag_conf::{self, IbdiagConf};
use import::fabric::name_map::{self, NameMap};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mad::{Client, MKey, Registration, Settings, Umad};
use model::Fabric;

use crate::output::tell;
use crate::source::{name_of, read_bytes};
use crate::trace::Trace;

const IBDIAG_CONF: &str = "infiniband-diags/ibdiag.conf";

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Fabric options")]
pub struct Access {
    /// Reach the subnet through this adapter [default: ibdiag.conf's, or the first with an active port]
    #[arg(short = 'C', long = "ca", aliases = ["Ca", "device"], value_name = "NAME")]
    adapter: Option<String>,

    /// Reach the subnet through this port of the adapter
    #[arg(short = 'P', long = "ca-port", alias = "Port", value_name = "PORT")]
    adapter_port: Option<u8>,

    /// Milliseconds to wait for a reply before asking again [default: 200]
    #[arg(short, long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..=60_000))]
    timeout: Option<u64>,

    /// Queries to keep in flight [default: 4 SMPs, 64 performance MADs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=512))]
    window: Option<u16>,

    /// The subnet's M_Key. Other users can see a command line, so prefer the variable
    // Kept as text until it is used, because clap repeats a value that it refuses.
    #[arg(short = 'y', long, alias = "m_key", value_name = "KEY", allow_hyphen_values = true)]
    #[arg(env = "IBSCOPE_M_KEY", hide_env_values = true)]
    m_key: Option<String>,

    /// Name nodes from this file of `GUID "name"` lines [default: /etc/rdma/ib-node-name-map]
    #[arg(long, value_name = "FILE")]
    node_name_map: Option<PathBuf>,

    #[command(flatten)]
    pub trace: Trace,

    /// A key from elsewhere, which counts where none is given.
    #[arg(skip)]
    other_m_key: Option<MKey>,

    #[arg(skip)]
    ibdiag_conf: OnceLock<IbdiagConf>,
}

impl Access {
    /// Reads the live subnet.
    pub fn read(&self, depth: Depth) -> Result<Fabric> {
        Ok(depth.read(&mut *self.connect()?)?)
    }

    /// The value of `-C`.
    pub fn adapter(&self) -> Option<&str> {
        self.adapter.as_deref()
    }

    /// `-C` and `-P` as they were given, each after a space, for a command to repeat.
    pub fn port_flags(&self) -> String {
        let adapter = self.adapter().map(|name| format!(" -C {}", model::text::shell_word(name)));
        adapter.into_iter().chain(self.adapter_port.map(|port| format!(" -P {port}"))).collect()
    }

    /// Opens the local port. A terminal shows progress until the client is dropped.
    pub fn connect(&self) -> Result<Box<Client>> {
        let settings = self.settings()?;
        let port = self.open()?;
        let progress = progress(&port.port_name());
        let port_name = Some(port.port_name());
        let mut client = Client::new(self.trace.wrap(port)?, settings);
        client.port_name = port_name;
        if !progress.is_hidden() {
            client.watch(move |stats| progress.set_position(stats.sent));
        }
        Ok(Box::new(client))
    }

    /// As [`Access::connect`], or a client on the demo's subnet.
    pub fn connect_unless_demo(&self, demo: bool) -> Result<Box<Client>> {
        if !demo {
            return self.connect();
        }
        Ok(Box::new(Client::new(self.trace.wrap(demo::subnet::running())?, Settings::default())))
    }

    pub fn open(&self) -> Result<Umad> {
        self.open_for(Registration::REQUESTER)
    }

    pub fn open_for(&self, classes: &[Registration]) -> Result<Umad> {
        let conf = self.ibdiag_conf()?;
        let (adapter, port) =
            (self.adapter().or(conf.adapter.as_deref()), self.adapter_port.or(conf.port));
        let opened = Umad::open_for(adapter, port, classes);
        if (adapter, port) == (self.adapter(), self.adapter_port) {
            return Ok(opened?);
        }
        opened
            .with_context(|| format!("the port is chosen by {}", site_file(IBDIAG_CONF).display()))
    }

    /// The value of `--node-name-map`.
    pub fn node_name_map(&self) -> Option<&PathBuf> {
        self.node_name_map.as_ref()
    }

    /// The key to use unless `--m-key` or its variable gives one.
    pub fn use_m_key_if_none(&mut self, key: MKey) {
        self.other_m_key = Some(key);
    }

    /// As for infiniband-diags, one that is absent or only root's sets nothing.
    fn ibdiag_conf(&self) -> Result<&IbdiagConf> {
        if let Some(conf) = self.ibdiag_conf.get() {
            return Ok(conf);
        }
        let file = site_file(IBDIAG_CONF);
        let bytes = read_bytes(&file).unwrap_or_default();
        let conf = ibdiag_conf::read(&bytes).with_context(|| name_of(&file))?;
        Ok(self.ibdiag_conf.get_or_init(|| conf))
    }

    pub fn settings(&self) -> Result<Settings> {
        self.settings_over(Settings::default())
    }

    /// The `usual` settings, but for what the flags say.
    pub fn settings_over(&self, usual: Settings) -> Result<Settings> {
        let (window, conf) = (self.window.map(usize::from), self.ibdiag_conf()?);
        let given_key = self.m_key.as_deref().map(m_key).transpose()?;
        let usual_key = Some(usual.m_key).filter(|key| *key != MKey::default());
        Ok(Settings {
            smp_window: window.unwrap_or(usual.smp_window),
            performance_window: window.unwrap_or(usual.performance_window),
            timeout: self.timeout.or(conf.timeout_ms).map_or(usual.timeout, Duration::from_millis),
            m_key: given_key
                .or(self.other_m_key)
                .or(usual_key)
                .or(conf.m_key.map(MKey::new))
                .unwrap_or_default(),
            ..usual
        })
    }

    /// Gives the nodes their names from the node name map, for a fabric from any source.
    pub fn name_nodes(&self, fabric: &mut Fabric) -> Result<()> {
        let names = match &self.node_name_map {
            Some(file) => read_name_map(file)?,
            None => site_name_map(),
        };
        names.apply(fabric);
        Ok(())
    }
}

pub fn read_name_map(file: &Path) -> Result<NameMap> {
    name_map::read(&read_bytes(file)?).with_context(|| name_of(file))
}

/// The map that infiniband-diags use when they are given none. Like them, go on without a bad one.
pub fn site_name_map() -> NameMap {
    let file = Some(site_file("rdma/ib-node-name-map")).filter(|file| file.exists());
    let names = file.and_then(|file| {
        read_name_map(&file)
            .inspect_err(|error| tell(&format!("{error:#}; going on without it.")))
            .ok()
    });
    names.unwrap_or_default()
}

/// A file of the site's configuration, which a container may have in another place.
pub fn site_file(relative: &str) -> PathBuf {
    Path::new(&std::env::var_os("IBSCOPE_SYSCONFDIR").unwrap_or("/etc".into())).join(relative)
}

/// Reads every switch's forwarding table, and names those that did not give all of it.
pub fn add_routes(client: &mut Client, fabric: &mut Fabric) -> Result<()> {
    fabric::read_routes(client, fabric).context("cannot exchange MADs")?;
    let switches = fabric.nodes.iter().filter(|node| node.is_switch());
    let lacking = switches.filter(|switch| {
        switch.forwarding.as_ref().is_none_or(|table| table.missing_blocks().next().is_some())
    });
    let names = model::text::listed(lacking.map(|switch| switch.name()), 10);
    if !names.is_empty() {
        tell(&format!("not all routes of {names} were read. Try a longer -t."));
    }
    Ok(())
}

fn m_key(text: &str) -> Result<MKey> {
    let text = text.trim().to_ascii_lowercase();
    let key =
        text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16));
    key.ok()
        .map(MKey::new)
        .context("the M_Key must be a 64-bit number: decimal, or hexadecimal after 0x")
}

fn progress(port: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("Reading the subnet from {msg}: {human_pos} queries");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is well formed"));
    bar.with_message(port.to_owned()).with_finish(ProgressFinish::AndClear)
}
