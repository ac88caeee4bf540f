//! The steps on one link.
//!
//! The far end cannot be reached while the link is down, so it only gains widths and speeds before
//! the retrain, and loses them once the link is back. The ends have something in common after every
//! step, and a link that stays down can be restored from the near end alone.

use mad::{Client, Failure};
use model::fabric::Masks;
use model::{Fabric, PhysicalState, PortState};

use super::handle::{Handle, Reading, StepError};
use super::masks::{best, common, union};
use super::{Action, Hazard, LinkChange, LinkError, Outcome};

pub struct LinkSteps<'a> {
    pub change: &'a LinkChange,
    near: Handle<'a>,
    far: Option<(Handle<'a>, Masks)>,
    /// The state in which the link counts as back.
    awaited: PortState,
}

impl<'a> LinkSteps<'a> {
    /// Makes sure that both ends are still as the plan has them. It sends no Set.
    pub fn checked(
        client: &mut Client,
        fabric: &'a Fabric,
        change: &'a LinkChange,
        has_manager: bool,
        path: impl Fn(model::fabric::PortId) -> Option<mad::DrPath>,
    ) -> Result<Self, StepError> {
        let handle = |port| {
            path(port)
                .map(|to| Handle::new(fabric, port, to))
                .ok_or(LinkError::Unread(Failure::Timeout))
        };
        let was_active = fabric.link(change.near.port).state() == Some(PortState::Active);
        let becomes_active = has_manager && (was_active || change.action == Action::Enable);
        let steps = Self {
            change,
            near: handle(change.near.port)?,
            far: change.far.map(|far| handle(far.port).map(|it| (it, far.to))).transpose()?,
            awaited: if becomes_active { PortState::Active } else { PortState::Initialize },
        };
        let handles = std::iter::once(&steps.near).chain(steps.far.as_ref().map(|(far, _)| far));
        for (handle, end) in handles.zip(change.ends()) {
            if handle.read(client)?.enabled() != end.from {
                return Err(LinkError::Changed.into());
            }
        }
        Ok(steps)
    }

    /// Gives the outcome, or `None` if the link is now training.
    pub fn start(&self, client: &mut Client, force: bool) -> Result<Option<Outcome>, StepError> {
        let LinkChange { near, far, action, expected, hazard } = *self.change;
        let (mut for_training, mut far_rate) = (near.to, None);
        if let Some(((handle, _), far)) = self.far.as_ref().zip(far) {
            let widened = union(far.from, far.to);
            far_rate = handle.enable(client, widened)?;
            // The near end stands in for a limit that only the far end is going to have.
            let limit = common(near.to, far.to);
            if action == Action::Retrain && best(common(near.to, widened)) != best(limit) {
                for_training = limit;
            }
        }
        let near_rate = self.near.enable(client, for_training)?;

        match action {
            Action::WriteMasks => return self.finish(client).map(Some),
            Action::Disable => return self.disable(client).map(Some),
            // Some devices, and ibsim, change the rate as soon as a mask is written.
            // The reply to the Set tells it best: a moment later a sweep may have written too.
            Action::Retrain
                if self.change.writes_masks()
                    && (near_rate.or(far_rate) == expected
                        || self.near.read(client)?.rate() == expected) =>
            {
                return self.finish(client).map(Some);
            }
            Action::Retrain if hazard == Some(Hazard::NoManager) && !force => {
                return self.finish(client).map(|_| Some(Outcome::NotRetrained));
            }
            Action::Retrain | Action::Enable => {}
        }
        self.near.switch_to(client, PhysicalState::Polling)?;
        Ok(None)
    }

    /// Gives the outcome once the link is back, or once it is `too_late`.
    pub fn poll(&self, client: &mut Client, too_late: bool) -> Result<Option<Outcome>, StepError> {
        let now = match self.near.read(client) {
            Err(StepError::Link(LinkError::Unread(_))) if !too_late => return Ok(None),
            read => read?,
        };
        if now.is_up() && now.info.state() >= Some(self.awaited) {
            return self.finish(client).map(Some);
        }
        let is_disabled = now.info.physical_state() == Some(PhysicalState::Disabled);
        Ok(too_late.then_some(match self.change.action {
            _ if is_disabled => Outcome::Failed(LinkError::NotKept),
            Action::Enable => Outcome::NoLink,
            _ if now.is_up() => Outcome::Failed(LinkError::NotActive),
            _ => Outcome::Failed(LinkError::StayedDown),
        }))
    }

    fn disable(&self, client: &mut Client) -> Result<Outcome, StepError> {
        let is_disabled = |now: Reading| now.info.physical_state() == Some(PhysicalState::Disabled);
        let sent = self.near.switch_to(client, PhysicalState::Disabled);
        match sent.and_then(|()| self.near.read(client)).map(is_disabled) {
            Ok(true) => Ok(Outcome::Done(None)),
            Ok(false) => Err(LinkError::NotKept.into()),
            // With its own link down, this machine can get no reply.
            Err(StepError::Link(LinkError::Unread(_)))
                if self.change.hazard == Some(Hazard::OwnLink) =>
            {
                Ok(Outcome::Done(None))
            }
            Err(error) => Err(error),
        }
    }

    fn finish(&self, client: &mut Client) -> Result<Outcome, StepError> {
        self.near.enable(client, self.change.near.to)?;
        if let Some((far, masks)) = &self.far {
            far.enable(client, *masks)?;
        }
        let rate = self.near.read(client)?.rate();
        let Some(expected) = self.change.expected else { return Ok(Outcome::Done(rate)) };
        let enabled = self.change.ends().map(|end| end.to).fold(self.change.near.to, common);
        let is_intended = rate.is_some_and(|rate| {
            let width = rate.width > expected.width && enabled.widths.contains(rate.width);
            let speed = rate.speed > expected.speed && enabled.speeds.contains(rate.speed);
            (width || rate.width == expected.width) && (speed || rate.speed == expected.speed)
        });
        Ok(if is_intended { Outcome::Done(rate) } else { Outcome::OtherRate(rate) })
    }
}
