//! Which harness this is. None says so itself, but each has methods that the others lack.

use std::fmt;

use reqwest::StatusCode;

use super::{Http, RpcError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    V0_1_0,
    V0_1_5,
    /// Or a newer one that we can't tell from it.
    V0_2,
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::V0_1_0 => "dsh 0.1.0",
            Self::V0_1_5 => "dsh 0.1.5",
            Self::V0_2 => "dsh 0.2 or later",
        })
    }
}

impl Http {
    /// It fails where nothing answers, or nothing that is a harness.
    pub async fn needs_login(&self) -> Result<bool, RpcError> {
        match self.probe("host.describe", false).await? {
            StatusCode::OK => Ok(false),
            StatusCode::UNAUTHORIZED => Ok(true),
            status => Err(self.unexpected(status)),
        }
    }

    pub async fn release(&self) -> Result<Release, RpcError> {
        if !self.needs_login().await? {
            return Ok(Release::V0_1_0);
        }
        match self.probe("session/projections", true).await? {
            StatusCode::OK => Ok(Release::V0_2),
            StatusCode::NOT_FOUND => Ok(Release::V0_1_5),
            status => Err(self.unexpected(status)),
        }
    }
}
