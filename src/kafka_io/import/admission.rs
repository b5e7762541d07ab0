//! Decides which of Kafka's settings become facts.

use super::facts::{Entity, Facts, Origin, Place, SAVE_AGAIN, Stated};
use crate::cluster::config::{check, scope_of};
use crate::input::InputError;

impl<'a> Facts<'a> {
    /// Of a broker's settings only those that the model reads are kept, so no secret can get through.
    pub fn add_setting(
        &mut self,
        entity: &Entity,
        key: &str,
        value: &str,
        origin: Origin,
        place: Place<'a>,
    ) -> Result<(), InputError> {
        let modelled = scope_of(key).is_some();
        match (entity, key) {
            (&Entity::Broker(id), "broker.rack") if origin != Origin::Secret => {
                return self.add_rack(id, value, place);
            }
            (_, "zookeeper.connect") => self.zookeeper |= !["", "null"].contains(&value),
            _ if modelled && origin == Origin::Secret => {
                let warning = format!("Kafka hides the value of {key}. Add it to the cluster file.");
                if !self.warnings.contains(&warning) {
                    self.warnings.push(warning);
                }
            }
            _ => {}
        }
        let wanted = modelled
            || matches!(entity, Entity::Topic(_))
                && origin == Origin::Own
                && *self.acceptable_keys.entry(key.to_owned()).or_insert_with(|| check(key, value).is_ok());
        let settings = self.settings.entry(entity.clone()).or_default();
        if !wanted || origin == Origin::Secret || value == "null" {
            settings.left_out.insert(key.to_owned());
            return Ok(());
        }
        if modelled && let Err(message) = check(key, value) {
            return Err(place.error(message.lines().next().unwrap_or_default(), SAVE_AGAIN));
        }
        if origin == Origin::BuiltIn {
            settings.defaults.insert(key.to_owned());
        }
        let mut slot = settings.values.remove(key);
        let subject = format!("{key} of {}", name(entity));
        Stated { value: value.to_owned(), place }.settle(&mut slot, &subject, |value| format!("`{value}`"))?;
        settings.values.extend(slot.map(|stated| (key.to_owned(), stated)));
        Ok(())
    }
}

fn name(entity: &Entity) -> String {
    match entity {
        Entity::Cluster => "the brokers' defaults".into(),
        Entity::Broker(id) => format!("broker {id}"),
        Entity::Topic(name) => format!("topic `{name}`"),
    }
}
