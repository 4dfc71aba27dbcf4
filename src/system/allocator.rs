//! How memory is taken from the system, and what is said when there is none.

use std::alloc::{GlobalAlloc, Layout, System};

use rustix::process::{Resource, getrlimit};

const OUT_OF_MEMORY: &str = "dsh-watch: there is not enough memory.\n\
    Raise the limit (`ulimit -v`), or give a report fewer logs at a time, by --since or --session.\n";

/// Call it before any thread starts.
///
/// By default glibc keeps what each catch-up after a lost link once needed, so for a process that `lasts`, large blocks
/// go back to the system and all threads share the rest. They share it under `ulimit -v` too, as each thread's own arena
/// would reserve 64 MB.
pub fn configure(lasts: bool) {
    let is_limited = getrlimit(Resource::As).current.is_some();
    if lasts || is_limited {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        for (setting, value) in [(libc::M_MMAP_THRESHOLD, 128 * 1024), (libc::M_ARENA_MAX, 1)] {
            // SAFETY: it takes two integers, and no other thread allocates yet.
            unsafe { libc::mallopt(setting, value) };
        }
    }
}

/// The system's allocator. Where Rust would abort, it says why and exits with 1.
pub struct Explaining;

fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        let _ = rustix::io::write(rustix::stdio::stderr(), OUT_OF_MEMORY.as_bytes());
        // SAFETY: it ends the process at once, and runs nothing that could allocate.
        unsafe { libc::_exit(1) }
    }
    memory
}

// SAFETY: each call goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Explaining {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_exit(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}
