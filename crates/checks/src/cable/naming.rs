//! The words with which a finding about a link names its cable, for whoever must go and find it.

use itertools::Itertools;
use model::cable::Module;
use model::fabric::{End, Link, Names};

fn module<'a>(end: End<'a>) -> Option<&'a Module> {
    end.port.phy.as_ref()?.module.as_deref()
}

fn label<'a>(end: End<'a>) -> Option<&'a str> {
    end.port.phy.as_ref()?.label.as_deref()
}

pub fn cable_in_full(link: Link, names: &Names) -> Vec<String> {
    let modules = link.ends().filter_map(|end| Some((end, module(end)?.identity()?))).collect_vec();
    let is_one_cable = modules.iter().map(|(_, identity)| identity).all_equal()
        && link.ends().filter_map(module).all(Module::is_fixed_to_cable);
    let line = |(end, identity): &(End, String)| match is_one_cable {
        true => format!("Cable: {identity}"),
        false => format!("Module in {}: {identity}", names.port(end.id)),
    };
    let labelled = |end: End| Some(format!("{} is labelled {}", names.port(end.id), label(end)?));
    modules.iter().map(line).dedup().chain(link.ends().filter_map(labelled)).collect()
}

/// `serial X17 and X18, label 1/3/2`, for a line among many.
pub fn cable_in_brief(link: Link) -> Option<String> {
    let serials =
        link.ends().filter_map(|end| module(end)?.serial.as_deref()).dedup().join(" and ");
    let labels = link.ends().filter_map(label).join(" and ");
    let parts =
        [("serial", serials), ("label", labels)].into_iter().filter(|(_, it)| !it.is_empty());
    Some(parts.map(|(name, it)| format!("{name} {it}")).join(", ")).filter(|all| !all.is_empty())
}
