//! RegionServer groups, which a coprocessor of the master keeps.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;
use skep_model::Result;

use crate::failure::{Failure, Task};
use crate::proto::RegionSpecifier;
use crate::proto::master::{CALL_COPROCESSOR, CoprocessorCall, CoprocessorRequest, Group, Groups};
use crate::{Cluster, Endpoint};

impl Cluster {
    /// The group of each server that is in one, by its `host:port`. `None` if the cluster has no groups.
    pub async fn server_groups(&self) -> Result<Option<BTreeMap<String, String>>> {
        let call = CoprocessorCall {
            service: "RSGroupAdminService".into(),
            method: "ListRSGroupInfos".into(),
            ..CoprocessorCall::default()
        };
        let request = CoprocessorRequest { region: RegionSpecifier::by_name(Bytes::new()), call };
        let attempt = || async {
            match self.call_master(&CALL_COPROCESSOR, &request).await {
                Ok((master, reply)) => Groups::decode(reply.value.state.unwrap_or_default())
                    .map(Some)
                    .map_err(|_| Failure::garbled(&master, "its list of groups is cut")),
                Err(failure) if failure.is("UnknownProtocolException") => Ok(None),
                Err(failure) => Err(failure),
            }
        };
        let members = |Group { name, servers }| {
            let servers = Vec::into_iter(servers).filter_map(|server| server.endpoint());
            servers.map(move |server: Endpoint| (server.to_string(), String::clone(&name)))
        };
        let groups = self.retrying(&Task::new("list HBase's RegionServer groups"), attempt).await?;
        Ok(groups.map(|list| list.groups.into_iter().flat_map(members).collect()))
    }
}
