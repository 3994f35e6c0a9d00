//! The record's log and the configuration's history, for auditors and admins.

use axum::Json;

use super::extract::{Bearer, Params};
use super::{Failure, Reply};
use crate::wire::{ConfigQuery, ConfigView, LeafPage, LeafQuery};

/// Read the latest checkpoint
///
/// In the C2SP formats tlog-checkpoint and signed-note.
#[utoipa::path(get, path = "/v1/record/checkpoint", operation_id = "record_checkpoint",
    responses((status = 200, description = "Its text", body = String, content_type = "text/plain")))]
pub async fn checkpoint(Bearer(service, caller): Bearer) -> Result<String, Failure> {
    Ok(service.reading.checkpoint(&caller).await?.to_string())
}

/// Read the log's leaves, with a proof
#[utoipa::path(get, path = "/v1/record/leaves", operation_id = "record_leaves", params(LeafQuery),
    responses((status = 200, description = "Oldest first", body = LeafPage)))]
pub async fn leaves(Bearer(service, caller): Bearer, Params(query): Params<LeafQuery>) -> Reply<LeafPage> {
    Ok(Json(service.reading.leaves(&caller, &query).await?))
}

/// Read a configuration that has been in force
#[utoipa::path(get, path = "/v1/record/config", operation_id = "record_config", params(ConfigQuery),
    responses((status = 200, description = "The latest, unless you ask for another", body = ConfigView)))]
pub async fn config(
    Bearer(service, caller): Bearer,
    Params(query): Params<ConfigQuery>,
) -> Reply<ConfigView> {
    Ok(Json(service.reading.configuration(&caller, &query).await?))
}
