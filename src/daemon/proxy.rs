//! The proxy that a harness's environment names. Wake-ups go through it also when a shell without it started the daemon.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use reqwest::{ClientBuilder, NoProxy, Proxy};

pub type Variables = BTreeMap<String, String>;

static OF_HARNESS: Mutex<Variables> = Mutex::new(Variables::new());

pub(super) fn is_about_proxy(name: &str) -> bool {
    name.to_uppercase().ends_with("_PROXY")
}

/// A harness that names no proxy changes nothing.
pub(super) fn adopt(mut variables: Variables) {
    variables.retain(|name, value| is_about_proxy(name) && !value.is_empty());
    if variables.keys().any(|name| !name.eq_ignore_ascii_case("NO_PROXY")) {
        *OF_HARNESS.lock() = variables;
    }
}

/// Empty while this process's own count.
pub(super) fn adopted() -> Variables {
    OF_HARNESS.lock().clone()
}

/// A builder that is given no proxy reads this process's environment. As there, a value that is no URL is passed over.
pub(super) fn through(variables: &Variables, builder: ClientBuilder) -> ClientBuilder {
    let named = |name: &str| variables.get(name).or_else(|| variables.get(&name.to_lowercase()));
    let proxies = [
        named("HTTP_PROXY").map(Proxy::http),
        named("HTTPS_PROXY").map(Proxy::https),
        named("ALL_PROXY").map(Proxy::all),
    ];
    let exceptions = || named("NO_PROXY").and_then(|hosts| NoProxy::from_string(hosts));
    proxies.into_iter().flatten().flatten().fold(builder, |builder, proxy| builder.proxy(proxy.no_proxy(exceptions())))
}
