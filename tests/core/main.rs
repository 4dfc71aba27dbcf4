//! The pure core and the screen, driven by the harness's JSON. No socket, process or clock takes part.

mod agreement;
mod architecture;
mod cost_fuse;
mod daily;
mod decoder;
mod delivery;
mod holds;
mod keys;
mod limits;
mod long_runs;
mod loop_breaker;
mod manual;
mod older_logs;
mod properties;
mod providers;
mod recovery;
mod results;
mod route_watcher;
mod screen;
mod signals;
mod stored;
mod story;
mod stuck;
mod timers;
mod tool_names;
mod words;
