//! Which vector the next CQ gets.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use crate::context::Context;
use crate::settings::{TURNS, TURNS_SIZE, VECTORS, Vectors};
use crate::sys::{self, Variable};

/// A counter for each device, by its minor number.
type Turns = [AtomicU32; TURNS_SIZE / 4];

/// Where launchers put a process's rank on its host. Ranks share no descriptor to take turns by,
/// so each starts that far into the list.
const LOCAL_RANK: [&str; 5] = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "SLURM_LOCALID",
];

static SETTING: Variable = Variable::new(VECTORS);
static RANK: AtomicU32 = AtomicU32::new(0);
static SHARED_TURNS: AtomicPtr<Turns> = AtomicPtr::new(null_mut());
static OWN_TURNS: Turns = [const { AtomicU32::new(0) }; TURNS_SIZE / 4];
static COMPLAINED: AtomicBool = AtomicBool::new(false);

pub fn prepare() {
    SETTING.get();
    let rank = LOCAL_RANK.iter().find_map(|name| Variable::new(name).get()?.parse().ok());
    RANK.store(rank.unwrap_or(0), SeqCst);
    // A batch script has rank 0 too, and the programs that it starts should still take turns.
    if RANK.load(SeqCst) == 0 {
        SHARED_TURNS.store(shared_turns().unwrap_or(null_mut()), SeqCst);
    }
}

fn shared_turns() -> Option<*mut Turns> {
    let (fd, inode) = Variable::new(TURNS).get()?.split_once(':')?;
    let (fd, inode) = (fd.parse().ok()?, inode.parse().ok()?);
    sys::is_anonymous_file(fd, inode).then_some(())?;
    Some(sys::map_shared(fd, TURNS_SIZE)?.cast())
}

pub struct Turn {
    pub vector: u32,
    counter: &'static AtomicU32,
}

impl Turn {
    pub fn give_back(self) {
        self.counter.fetch_sub(1, SeqCst);
    }
}

/// The list names a vector that the device does not have. The user has been told.
pub struct OutOfRange;

/// `None` leaves the choice to the program.
pub fn take_turn(context: &Context) -> Result<Option<Turn>, OutOfRange> {
    let Some(device) = context.name() else { return Ok(None) };
    let chosen = SETTING.get().and_then(|setting| Vectors::of_device(setting, device.as_str()));
    let Some(chosen) = chosen else { return Ok(None) };

    let vectors = context.vectors();
    if let Vectors::List(list) = chosen
        && let Some(beyond) = list.iter().find(|vector| *vector >= vectors)
    {
        if !COMPLAINED.swap(true, SeqCst) {
            sys::tell(format_args!(
                "vector {beyond} is out of range: {device} has vectors 0 to {}, so the program \
                 gets no CQ.",
                vectors.saturating_sub(1)
            ));
        }
        return Err(OutOfRange);
    }

    // SAFETY: the pointer is null or a mapping of that size, which is never undone.
    let turns = unsafe { SHARED_TURNS.load(SeqCst).as_ref() }.unwrap_or(&OWN_TURNS);
    let counter = &turns[context.minor_number() as usize % turns.len()];
    let turn = counter.fetch_add(1, SeqCst).wrapping_add(RANK.load(SeqCst));
    let vector = match chosen {
        Vectors::All => turn.checked_rem(vectors),
        Vectors::List(list) => list.iter().nth(turn as usize % list.iter().count()),
    };
    Ok(vector.map(|vector| Turn { vector, counter }))
}
