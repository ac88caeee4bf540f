//! The list of whole outputs, and the JSON Schema that is made from it.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::*;

/// Something to do with the type of each document.
pub trait Visitor {
    fn visit<T: Serialize + DeserializeOwned + JsonSchema>(&mut self, name: &'static str);
}

/// Every command's JSON and every answer of the API, by its name in the schema. Add a new one here.
pub fn documents(each: &mut impl Visitor) {
    each.visit::<bandwidth::Report>("bandwidth");
    each.visit::<check::Report>("check");
    each.visit::<compare::Report>("compare");
    each.visit::<api::Error>("error");
    each.visit::<api::Events>("events");
    each.visit::<cables::Report>("fabric-cables");
    each.visit::<counters::Report>("fabric-counters");
    each.visit::<diff::Report>("fabric-diff");
    each.visit::<discover::Report>("fabric-discover");
    each.visit::<links::Report>("fabric-links");
    each.visit::<portstatus::Report>("fabric-portstatus");
    each.visit::<routes::Report>("fabric-routes");
    each.visit::<irq::IrqChanges>("irq-apply");
    each.visit::<irq::IrqPlan>("irq-plan");
    each.visit::<irq::Report>("irq-show");
    each.visit::<measure::Report>("measure");
    each.visit::<measure::Plan>("measure-plan");
    each.visit::<path::Report>("path");
    each.visit::<pcie::Report>("pcie");
    each.visit::<port_show::Report>("port-show");
    each.visit::<qp::Report>("qp");
    each.visit::<sm::Report>("sm");
    each.visit::<api::Error>("api-error");
    each.visit::<api::Events>("api-events");
    each.visit::<finding::DaemonFindings>("api-findings");
    each.visit::<api::History>("api-history");
    each.visit::<api::LinkDetail>("api-link");
    each.visit::<api::Links>("api-links");
    each.visit::<api::NodeDetail>("api-node");
    each.visit::<api::Nodes>("api-nodes");
    each.visit::<sm::Status>("api-sm");
    each.visit::<api::Status>("api-status");
}

/// One schema for all documents. Each is under `$defs`, beside the types that they share.
pub fn json_schema() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let meta_schema = settings.meta_schema.clone();
    let mut all = Definitions { generator: settings.into_generator(), documents: Map::new() };
    documents(&mut all);

    let reference = |name: &String| json!({ "$ref": format!("#/$defs/{name}") });
    let any_of = Vec::from_iter(all.documents.keys().map(reference));
    let mut definitions = all.generator.take_definitions(true);
    definitions.extend(all.documents);
    json!({
        "$schema": meta_schema,
        "title": format!("The JSON of ibscope, format {FORMAT}"),
        "description": "Later releases add fields, and values to lists of names. Null is unknown.",
        "anyOf": any_of,
        "$defs": definitions,
    })
}

struct Definitions {
    generator: SchemaGenerator,
    documents: Map<String, Value>,
}

impl Visitor for Definitions {
    fn visit<T: JsonSchema>(&mut self, name: &'static str) {
        let mut schema = Versioned::<T>::json_schema(&mut self.generator);
        schema.remove("description");
        self.documents.insert(name.into(), schema.into());
    }
}
