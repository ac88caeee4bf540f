//! Takes over the terminal, and gives it back however the program ends.

use std::io::{self, Stdout};

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::{Frame, Terminal};
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

/// Those that are sent to end or to suspend a program, and can be caught.
const SIGNALS: [i32; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGTSTP];
/// The status of any Rust program that panics.
const PANICKED: i32 = 101;

pub struct Screen(Terminal<CrosstermBackend<Stdout>>);

impl Screen {
    /// From now on signals go to `caught`, which must lead to [`Screen::execute`].
    pub fn take(caught: impl FnMut(i32) + Send + 'static) -> io::Result<Self> {
        let mut signals = Signals::new(SIGNALS)?;
        std::thread::spawn(move || signals.forever().for_each(caught));

        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            // Held to the end, so that no other thread draws on the screen that was given back.
            let _stdout = io::stdout().lock();
            leave();
            report(panic);
            std::process::exit(PANICKED);
        }));

        let screen = Self(Terminal::new(CrosstermBackend::new(io::stdout()))?);
        enter()?;
        Ok(screen)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let _stdout = io::stdout().lock();
        self.0.draw(draw).map(drop)
    }

    /// Wipes what others have written on it, as `wall` does.
    pub fn clear(&mut self) -> io::Result<()> {
        let size = self.0.size()?;
        self.0.resize(size.into())
    }

    /// Does what the signal does by default, so it returns only after a suspension.
    pub fn execute(&mut self, signal: i32) -> io::Result<()> {
        leave();
        signal_hook::low_level::emulate_default_handler(signal)?;
        enter()?;
        self.clear()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        leave();
    }
}

fn enter() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen)
}

/// Errors are passed over: they mean that the terminal is gone.
fn leave() {
    let _ = terminal::disable_raw_mode();
    let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
}
