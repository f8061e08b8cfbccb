//! Reads the digests that a bundle or an archive is checked against, and finds out who signed them.

use std::path::{Path, PathBuf};

use console::style;
use credence_core::{Hash, journal::Digest, text::quoted};
use credence_report::proof::{Origin, Signer};
use ssh_key::{Algorithm, EcdsaCurve, HashAlg, PublicKey, SshSig};

use crate::{
    args::{Bundle, Digests, Evidence},
    input::{self, name, trouble, without_mark},
    outcome::Stop,
    signers::{AllowedSigners, Moment},
};

/// What `ssh-keygen -Y sign -n` must be given, so that a signature made for another purpose cannot be passed off.
const NAMESPACE: &str = "credence";

#[derive(Default)]
pub struct Trust {
    pub digests: Vec<Digest>,
    pub since: Option<Digest>,
    pub origins: Vec<Origin>,
}

/// A signature by a key that is allowed to sign.
struct Signature<'a> {
    path: &'a Path,
    signature: SshSig,
    signer: Signer,
    fits_a_digest: bool,
}

impl Evidence {
    pub fn trust(&self) -> Result<Trust, Stop> {
        Trust::of(&self.bundle, self.since.as_deref())
    }
}

impl Trust {
    /// Once any signature is given, each must fit a digest, and each `--digest` must have one.
    pub fn of(bundle: &Bundle, since: Option<&Path>) -> Result<Self, Stop> {
        let refuse = |reason| Stop::Unverified { bundle: name(&bundle.path), reason };
        let paths = &bundle.digests.paths;
        let (mut trust, mut signatures) = (Self::default(), signatures(&bundle.digests, &refuse)?);
        for (path, is_earlier) in paths.iter().map(|path| (&**path, false)).chain(since.map(|path| (path, true))) {
            let text = input::text(path)?;
            let signer = signer_of(&text, &mut signatures);
            if signer.is_none() && !is_earlier && !signatures.is_empty() {
                return Err(refuse(misfit(path, &text, &mut signatures)));
            }
            let digest = Digest::from_json(&input::json(path, &text)?).map_err(|cause| trouble(path, cause))?;
            let file = (paths.len() > 1).then(|| name(path));
            trust.origins.push(Origin { file, is_earlier, sha256: Hash::of(text.as_bytes()), signer });
            if is_earlier { trust.since = Some(digest) } else { trust.digests.push(digest) }
        }
        match signatures.iter().find(|signature| !signature.fits_a_digest) {
            Some(Signature { path, .. }) => Err(refuse(format!("the signature {} fits no digest", name(path)))),
            None => Ok(trust),
        }
    }
}

pub fn origin_lines(origins: &[Origin]) -> impl Iterator<Item = String> {
    origins
        .iter()
        .map(|origin| if origin.signer.is_some() { style(origin) } else { style(origin).yellow() }.to_string())
}

fn signatures<'a>(args: &'a Digests, refuse: &dyn Fn(String) -> Stop) -> Result<Vec<Signature<'a>>, Stop> {
    let Some(path) = &args.allowed_signers else { return Ok(Vec::new()) };
    let allowed = AllowedSigners::parse(without_mark(&input::text(path)?)).map_err(|cause| trouble(path, cause))?;
    let times = match args.verify_times[..] {
        [] => vec![Moment::now()],
        [at] => vec![at],
        _ if args.verify_times.len() == args.signatures.len() => args.verify_times.clone(),
        _ => return Err(Stop::Trouble("give --verify-time once, or once for each --signature, in their order".into())),
    };
    let admit = |(path, at): (&'a PathBuf, Moment)| {
        let signature = read_signature(path)?;
        let (key, subject) = (signature.public_key(), format!("the signature {}", name(path)));
        if signature.namespace() != NAMESPACE {
            let namespace = quoted(signature.namespace());
            return Err(refuse(format!("{subject} is for the namespace {namespace}; sign with -n {NAMESPACE}")));
        }
        let fingerprint = key.fingerprint(HashAlg::Sha256).to_string();
        let principals = allowed
            .principals(key, NAMESPACE, at)
            .map_err(|reason| refuse(format!("{subject} is by the key {fingerprint}, which {reason}")))?;
        Ok(Signature { path, signer: Signer { name: principals, fingerprint }, signature, fits_a_digest: false })
    };
    args.signatures.iter().zip(times.into_iter().cycle()).map(admit).collect()
}

fn read_signature(path: &Path) -> Result<SshSig, Stop> {
    const KEYS: &str = "a plain Ed25519, ECDSA P-256 or RSA key";
    let unreadable = |cause| format!("it is not a signature that ssh-keygen -Y sign made with {KEYS} ({cause})");
    let signature = SshSig::from_pem(tidied(&input::text(path)?)).map_err(|cause| trouble(path, unreadable(cause)))?;
    match signature.public_key().algorithm() {
        _ if signature.public_key().is_certificate() => {
            Err(trouble(path, format!("certificates are not supported; use {KEYS}")))
        }
        Algorithm::Ed25519 | Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 } | Algorithm::Rsa { .. } => Ok(signature),
        other => Err(trouble(path, format!("keys of type {} are not supported; use {KEYS}", quoted(other.as_str())))),
    }
}

/// Copying a file to Windows may change its line endings or add a byte-order mark, and neither can change a digest.
fn signer_of(text: &str, signatures: &mut [Signature]) -> Option<Signer> {
    let mut signer = None;
    for Signature { signature, signer: its_signer, fits_a_digest, .. } in signatures {
        let key = PublicKey::from(signature.public_key().clone());
        let fits = |text: &str| key.verify(NAMESPACE, text.as_bytes(), signature).is_ok();
        if fits(text) || fits(&without_mark(text).replace("\r\n", "\n")) {
            *fits_a_digest = true;
            signer.get_or_insert_with(|| its_signer.clone());
        }
    }
    signer
}

fn misfit(path: &Path, text: &str, signatures: &mut [Signature]) -> String {
    let cause = match signer_of(&tidied(text), signatures) {
        Some(_) => "its blank lines or spaces were changed after it was signed; get the file as it was",
        None => "it was edited, or another file was signed",
    };
    format!("the digest {} does not match the signature: {cause}", name(path))
}

fn tidied(text: &str) -> String {
    without_mark(text).lines().map(str::trim).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}
