//! An ensemble's networks, with packed copies of them for single rows.

use std::ops::{Deref, DerefMut};
use std::panic::AssertUnwindSafe;
use std::sync::OnceLock;

use crate::network::Network;
use crate::packed::Packed;

/// The copies are made on first use, and any change to the networks drops them.
#[derive(Default)]
pub struct Served {
    networks: Vec<Network<f32>>,
    /// Its kernels are trait objects, which hide from the compiler that they never change.
    packed: AssertUnwindSafe<OnceLock<Vec<Packed<f32>>>>,
}

impl Served {
    /// It is inline so that only programs that predict single rows compile those kernels.
    #[inline]
    pub fn packed(&self) -> &[Packed<f32>] {
        self.packed.get_or_init(|| self.networks.iter().map(Network::pack).collect())
    }
}

impl From<Vec<Network<f32>>> for Served {
    fn from(networks: Vec<Network<f32>>) -> Self {
        Self { networks, ..Self::default() }
    }
}

impl Deref for Served {
    type Target = Vec<Network<f32>>;

    fn deref(&self) -> &Self::Target {
        &self.networks
    }
}

impl DerefMut for Served {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.packed.take();
        &mut self.networks
    }
}

impl Clone for Served {
    fn clone(&self) -> Self {
        self.networks.clone().into()
    }
}

impl PartialEq for Served {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.networks == other.networks
    }
}

impl std::fmt::Debug for Served {
    #[inline]
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.networks.fmt(f)
    }
}
