//! The way to one broker: a connection that is opened when needed, and given up on once.

use std::sync::Arc;
use std::time::Instant;

use super::connection::{Capabilities, Connection, unsupported};
use super::requests::ReadOnly;
use super::{Address, Client, Fault};

pub(crate) struct Link {
    pub address: Address,
    client: Arc<Client>,
    /// A fault stays, so that a silent broker costs one timeout and not one for each request.
    connection: Option<Result<Connection, Fault>>,
}

impl Link {
    pub fn new(address: Address, client: &Arc<Client>) -> Self {
        Self { address, client: Arc::clone(client), connection: None }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.connection, Some(Err(_)))
    }

    fn connection(&mut self) -> Result<&mut Connection, Fault> {
        let opened = self.connection.get_or_insert_with(|| Connection::open(&self.address, &self.client));
        opened.as_mut().map_err(|fault| fault.clone())
    }

    pub fn capabilities(&mut self) -> Result<&Capabilities, Fault> {
        Ok(&self.connection()?.capabilities)
    }

    pub fn takes<R: ReadOnly>(&mut self) -> Result<bool, Fault> {
        Ok(self.capabilities()?.version::<R>().is_some())
    }

    pub fn send<R: ReadOnly>(&mut self, request: &R) -> Result<R::Response, Fault> {
        if !self.takes::<R>()? {
            return Err(unsupported::<R>());
        }
        let deadline = Instant::now() + self.client.timeout;
        let mut answer = self.send_by(request, deadline);
        // Brokers close a connection that has been idle, or whose login has expired.
        if answer.is_err() && Instant::now() < deadline {
            self.connection = None;
            answer = self.send_by(request, deadline);
        }
        answer.inspect_err(|fault| self.connection = Some(Err(fault.clone())))
    }

    fn send_by<R: ReadOnly>(&mut self, request: &R, deadline: Instant) -> Result<R::Response, Fault> {
        let connection = self.connection()?;
        connection.set_deadline(deadline);
        connection.send(request)
    }
}
