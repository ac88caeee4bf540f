//! The faults that an adapter's driver has logged, and its temperature.

use itertools::Itertools;
use model::finding::Device;
use model::health::{Fault, LoggedFault, Sensor};
use model::{Host, PciAddress};

use super::{port_counters, ports, warning_if};
use crate::card::Card;
use crate::{Case, Judgement, Rule, Severity};

rules! {
    OVERHEATED = "adapter.overheated" {
        meaning: "The kernel's log or the adapter's sensor says that it is too hot. It then slows down or switches itself off. Within 5 °C of its limit, or long ago, it is a note.",
        fix: "These cards have no fan of their own. Raise the fans' speed or the cooling profile in the BIOS, fit the air ducts and blanks, or move the card to a cooler slot. If it has switched itself off, power the host off and on.",
    }
    SLOT_POWER = "adapter.slot-power" {
        meaning: "The slot offers less power than the adapter asks for, so it may keep ports or modules off. It is a note while all its ports are active.",
        fix: "Move the card to a slot that offers more power, or connect its power cable if it has one. A BIOS update may correct what the slot advertises.",
    }
    MODULE_REFUSED = "adapter.module-refused" {
        meaning: "The adapter has refused a cable or a module, and the kernel's log gives its reason.",
        fix: "Reseat the module. If it is refused again, use one that the adapter supports, or newer firmware. For heat or power, look at the airflow and the slot.",
    }
    FIRMWARE_FAILED = "adapter.firmware-failed" {
        meaning: "The adapter's firmware has stopped or reported an internal error. It is a note once the adapter has recovered.",
        fix: "Power the host off and on. If it happens again, update the firmware, and give its vendor the lines of the log.",
    }
    LEFT_BUS = "adapter.left-bus" {
        meaning: "The adapter no longer answers on PCIe, and all its registers read as ones. The cause is elsewhere: heat, power, the slot or the card itself.",
        fix: "Look at the log before this point, and at the BMC's. Power the host off and on, and reseat the card and any riser.",
    }
    LOGGED_ERROR = "adapter.logged-error" {
        meaning: "The adapter's driver has logged an error that ibscope does not know.",
        fix: "Read the lines around it in the kernel's log.",
    }
}

/// A fault that is this old, on a card that has a link, has passed.
const OLD_SECONDS: f64 = 86_400.0;
const NEAR_LIMIT: f64 = 5.0;

/// Adds its cases, and makes them the causes of what `found` has about the same cards' ports.
pub fn judge(host: &Host, cards: &[Card], found: &mut Judgement<Case>) {
    let slot = |at: PciAddress| PciAddress { function: 0, ..at };
    let log = host.kernel_log.as_deref().unwrap_or_default();
    let mut explained = Vec::new();
    for at in log.iter().map(|it| slot(it.function)).unique() {
        let is_there =
            |card: &&Card| card.adapters.iter().any(|it| it.address().map(slot) == Some(at));
        let card = cards.iter().find(is_there);
        let subject = card.map_or(Device { pci: Some(at), ..Device::default() }, Card::subject);
        let faults = log.iter().filter(|it| slot(it.function) == at).collect_vec();
        let cases = logged(host, card, subject, &faults);
        if let Some((card, cause)) = card.zip(cases.iter().find(|it| it.severity > Severity::Note))
        {
            let follows = |case: &&mut Case| {
                let is_symptom = [&ports::DOWN, &port_counters::ERRORS].contains(&case.rule)
                    || case.rule.family() == "cable";
                is_symptom && case.cause.is_none() && card.holds(&case.subject)
            };
            found.findings.iter_mut().filter(follows).for_each(|it| it.cause = cause.as_cause());
        }
        let is_hot = |it: &&Case| it.breaks(&OVERHEATED) && it.severity > Severity::Note;
        explained.extend(cases.iter().find(is_hot).map(|it| it.subject.clone()));
        found.findings.extend(cases);
    }
    found
        .findings
        .extend(cards.iter().filter_map(hot).filter(|it| !explained.contains(&it.subject)));
}

fn meaning(fault: Fault) -> (&'static Rule, Severity, &'static str) {
    match fault {
        Fault::Overheated => (&OVERHEATED, Severity::Warning, "The adapter has overheated."),
        Fault::SlotPower => {
            (&SLOT_POWER, Severity::Warning, "The slot gives the adapter too little power.")
        }
        Fault::ModuleRefused => {
            (&MODULE_REFUSED, Severity::Warning, "The adapter has refused a cable or module.")
        }
        Fault::FirmwareFailed => {
            (&FIRMWARE_FAILED, Severity::Error, "The adapter's firmware has failed.")
        }
        Fault::LeftBus => (&LEFT_BUS, Severity::Error, "The adapter has left the PCIe bus."),
        Fault::Unknown => {
            (&LOGGED_ERROR, Severity::Note, "The adapter's driver has logged other errors.")
        }
    }
}

/// One case for each kind of fault. `faults` are one card's, causes first.
fn logged(host: &Host, card: Option<&Card>, subject: Device, faults: &[&LoggedFault]) -> Vec<Case> {
    let states = card.iter().flat_map(|card| card.ports()).map(|it| it.is_active()).collect_vec();
    let has_passed = |it: &LoggedFault| {
        let age = host.counted_at.zip(it.last_seconds).map(|(now, then)| now - then);
        let is_old = age > Some(OLD_SECONDS) && states.contains(&true);
        it.is_over || (is_old && !matches!(it.fault, Fault::SlotPower | Fault::ModuleRefused))
    };
    let (mut cases, mut first) = (Vec::<Case>::new(), None::<(usize, Fault)>);
    for fault in faults.iter().map(|it| it.fault).unique() {
        let alike = faults.iter().filter(|it| it.fault == fault).collect_vec();
        let (rule, severity, summary) = meaning(fault);
        let is_harmless = matches!(fault, Fault::SlotPower | Fault::ModuleRefused)
            && states.iter().all_equal_value() == Ok(&true);
        let (severity, rest) = match alike.iter().all(|it| has_passed(it)) {
            true => (Severity::Note, " It has worked since."),
            false if is_harmless => (Severity::Note, " Its ports are active all the same."),
            false => (severity, ""),
        };
        let lines = alike.iter().map(|it| {
            let at = it.at.as_ref().map(|at| format!(", {at}")).unwrap_or_default();
            format!("{}{at}: {}", it.function, it.message)
        });
        let mut case =
            rule.case(severity, subject.clone(), format!("{summary}{rest}")).evidence(lines);
        match first {
            Some((place, cause)) if explains(cause, fault) => {
                cases[place].severity = cases[place].severity.max(severity);
                case = case.caused_by(&cases[place]);
            }
            _ if severity > Severity::Note => first = Some((cases.len(), fault)),
            _ => {}
        }
        cases.push(case);
    }
    cases
}

fn explains(cause: Fault, effect: Fault) -> bool {
    match cause {
        Fault::Overheated => effect != Fault::SlotPower,
        Fault::SlotPower => effect != Fault::Overheated,
        Fault::FirmwareFailed | Fault::LeftBus => {
            !matches!(effect, Fault::Overheated | Fault::SlotPower)
        }
        Fault::ModuleRefused | Fault::Unknown => effect == Fault::Unknown,
    }
}

fn hot(card: &Card) -> Option<Case> {
    let devices = card.adapters.iter().filter_map(|adapter| adapter.device);
    let sensors = devices.flat_map(|(_, device)| device.sensors.iter().flatten());
    let margins = sensors.filter_map(|it| Some((it, it.critical? - it.celsius)));
    let (Sensor { name, celsius, .. }, margin) = margins.min_by(|a, b| a.1.total_cmp(&b.1))?;
    let summary = match margin {
        ..=0.0 => "The adapter is hotter than its own limit.",
        ..=NEAR_LIMIT => "The adapter is nearly as hot as its own limit.",
        _ => return None,
    };
    let evidence =
        format!("Sensor {name}: {celsius:.0} °C; its limit is {:.0} °C", celsius + margin);
    Some(OVERHEATED.case(warning_if(margin <= 0.0), card.subject(), summary).evidence([evidence]))
}
