//! What a harness shows by how it takes an empty call. None names its release, but each has methods that the others lack.

use futures_util::future::try_join_all;
use reqwest::StatusCode;
use serde_json::json;

use super::call::Call;
use super::http::Http;
use super::release::Release;
use crate::domain::lack::Method;
use crate::domain::link_error::RpcError;

impl Http {
    /// It fails where nothing answers, or nothing that is a harness.
    pub async fn needs_login(&self) -> Result<bool, RpcError> {
        let call = Call::new("host.describe", json!({}));
        match self.status_of(&call.path(), &call.body(), false).await? {
            StatusCode::OK => Ok(false),
            StatusCode::UNAUTHORIZED => Ok(true),
            status => Err(self.unexpected(status)),
        }
    }

    /// Also true of a harness that has no login.
    pub async fn is_logged_in(&self) -> bool {
        // The harness checks the login before it looks for the method.
        self.probe("none").await.is_ok_and(|status| status != StatusCode::UNAUTHORIZED)
    }

    /// Those of the `needed` methods that the harness has under none of their names.
    pub(super) async fn lacking(&self, needed: impl Iterator<Item = Method>) -> Result<Vec<Method>, RpcError> {
        let mut lacking = Vec::new();
        for method in needed {
            let statuses = try_join_all(method.names().iter().map(|name| self.probe(name))).await?;
            lacking.extend(statuses.iter().all(|status| *status == StatusCode::NOT_FOUND).then_some(method));
        }
        Ok(lacking)
    }

    async fn probe(&self, method: &str) -> Result<StatusCode, RpcError> {
        let call = Call::new(method, json!({}));
        self.status_of(&call.path(), &call.body(), true).await
    }
}

impl Release {
    /// It fails where nothing answers, or where the login is missing.
    pub async fn detect(http: &Http) -> Result<Self, RpcError> {
        if let Some(told) = http.told_release.lock().take().filter(|told| *told != Self::Unknown) {
            return Ok(told);
        }
        let mut marks =
            [("session/projections", Self::V0_2), ("host.describe", Self::V0_1_0), ("subagents/list", Self::V0_1_5)];
        // The likeliest first.
        if !http.has_cookie() {
            marks.swap(0, 1);
        }
        for (method, release) in marks {
            match http.probe(method).await? {
                StatusCode::OK => return Ok(release),
                StatusCode::NOT_FOUND => {}
                status => return Err(http.unexpected(status)),
            }
        }
        Ok(Self::Unknown)
    }
}
