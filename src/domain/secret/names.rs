//! Which names of variables, fields, headers and flags say that their value is a secret.

use heck::ToSnakeCase;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Secrecy {
    /// As in `sort_key` or `DEPLOY_KEY`: only a value that looks random is a secret.
    Possible,
    Certain,
}

/// A word of the name ends in one of these, as in `PGPASSWORD`.
const ENDINGS: [&str; 11] = [
    "token",
    "password",
    "passwd",
    "passphrase",
    "secret",
    "apikey",
    "accesskey",
    "secretkey",
    "authorization",
    "cookie",
    "sshpass",
];
/// These are secrets after another word, as in `DB_PASS`. Alone, `PASS` is a test's result and `PWD` a folder.
const SHORT_WORDS: [&str; 3] = ["pass", "pwd", "pw"];
const POSSIBLE_WORDS: [&str; 8] = ["key", "auth", "credential", "credentials", "pat", "sig", "signature", "bearer"];
const SECRET_KEYS: [&str; 9] =
    ["api", "access", "private", "account", "app", "auth", "master", "signing", "encryption"];
/// After one of these a word names no secret, as in `public_key` and `--no-password`.
const HARMLESS_BEFORE: [&str; 12] =
    ["public", "cache", "primary", "idempotency", "no", "ask", "with", "has", "use", "max", "per", "next"];
/// A name that ends in one of these tells something about a secret, as `TOKEN_FILE` does.
const DESCRIPTIONS: [&str; 30] = [
    "file", "path", "dir", "url", "uri", "endpoint", "command", "cmd", "helper", "script", "env", "stdin", "name",
    "id", "type", "kind", "count", "limit", "budget", "length", "size", "usage", "ttl", "expiry", "timeout", "policy",
    "prompt", "required", "enabled", "store",
];
const LONGEST_NAME: usize = 80;

/// `word` is in lower case.
pub(super) fn ends_like_secret(word: &str) -> bool {
    ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// `None` for a name that says nothing of a secret.
pub(super) fn secrecy(name: &str) -> Option<Secrecy> {
    let name = (name.len() <= LONGEST_NAME).then(|| name.to_snake_case())?;
    let words: Vec<_> = name.split('_').map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit())).collect();
    if words.last().is_some_and(|last| DESCRIPTIONS.contains(last)) {
        return None;
    }
    let of_word = |(at, word): (usize, &&str)| {
        let (before, is_last) = (at.checked_sub(1).map(|at| words[at]), at + 1 == words.len());
        let is_certain = ends_like_secret(word)
            || (SHORT_WORDS.contains(word) && before.is_some() && is_last)
            || (*word == "key" && before.is_some_and(|before| SECRET_KEYS.contains(&before)));
        match before {
            Some(before) if HARMLESS_BEFORE.contains(&before) => None,
            _ if is_certain => Some(true),
            _ => (is_last && (POSSIBLE_WORDS.contains(word) || SHORT_WORDS.contains(word))).then_some(false),
        }
    };
    let is_certain = words.iter().enumerate().filter_map(of_word).max()?;
    Some(if is_certain { Secrecy::Certain } else { Secrecy::Possible })
}

/// Where the password stands, after a flag that takes one only in certain programs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PasswordFlag {
    /// `-pWORD`
    Joined,
    /// `-p WORD`
    Apart,
    /// `-u USER:WORD`
    AfterUser,
}

/// Programs, and their flags.
const PASSWORD_FLAGS: [(&[&str], &[&str], PasswordFlag); 5] = [
    (&["curl"], &["-u", "--user", "-U", "--proxy-user"], PasswordFlag::AfterUser),
    (&["mysql", "mysqldump", "mysqladmin", "mariadb", "7z"], &["-p"], PasswordFlag::Joined),
    (&["sshpass", "login", "mongo", "mongosh"], &["-p"], PasswordFlag::Apart),
    (&["redis-cli"], &["-a"], PasswordFlag::Apart),
    (&["zip", "unzip", "sqlcmd"], &["-P"], PasswordFlag::Apart),
];

pub(super) fn takes_password(program: &str) -> bool {
    PASSWORD_FLAGS.iter().any(|(programs, ..)| programs.contains(&program))
}

pub(super) fn password_flag(program: &str, word: &str) -> Option<PasswordFlag> {
    let (_, flags, kind) = PASSWORD_FLAGS.iter().find(|(programs, ..)| programs.contains(&program))?;
    let is_flag = |flag: &&str| if *kind == PasswordFlag::Joined { word.starts_with(flag) } else { word == *flag };
    flags.iter().any(is_flag).then_some(*kind)
}
