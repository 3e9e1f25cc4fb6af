//! Saving and restoring a candle `VarMap`.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use candle_core::safetensors::Load;
use candle_core::{Tensor, Var};
use candle_nn::VarMap;

use crate::{Checkpoint, Error, Mismatch, Result, Tensors};

fn variables(map: &VarMap) -> BTreeMap<String, Var> {
    map.data().lock().unwrap_or_else(PoisonError::into_inner).clone().into_iter().collect()
}

impl Checkpoint<'static> {
    /// A checkpoint of every variable. Their values are read when it is saved.
    ///
    /// ```
    /// use candle_core::{DType, Device};
    /// use candle_nn::{VarBuilder, VarMap};
    /// use ckpt_store::{Checkpoint, Store};
    ///
    /// let variables = VarMap::new();
    /// candle_nn::linear(4, 2, VarBuilder::from_varmap(&variables, DType::F32, &Device::Cpu))?;
    ///
    /// let folder = tempfile::tempdir()?;
    /// let store = Store::open(folder.path())?;
    /// store.save(0, Checkpoint::from_var_map(&variables))?;
    /// store.load(0)?.weights().restore(&variables)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_var_map(map: &VarMap) -> Self {
        Self::new(variables(map).into_iter().map(|(name, var)| (name, var.as_tensor().clone())))
    }
}

impl Tensors {
    /// Sets every variable, converting to its dtype and device. If any tensor is missing, extra or
    /// mis-shaped, this sets none and returns [`Error::Mismatch`].
    pub fn restore(&self, map: &VarMap) -> Result<()> {
        let mismatch = self.compare(&variables(map));
        if mismatch != Mismatch::default() {
            return Err(Error::Mismatch(Box::new(mismatch)));
        }
        self.restore_matching(map).map(drop)
    }

    /// Sets the variables whose name and shape match, and reports the others.
    pub fn restore_matching(&self, map: &VarMap) -> Result<Mismatch> {
        let variables = variables(map);
        for (name, variable) in &variables {
            if let Some(view) = self.get(name).filter(|view| view.shape() == variable.dims()) {
                view.load(variable.device())
                    .and_then(|tensor: Tensor| variable.set(&tensor.to_dtype(variable.dtype())?))
                    .map_err(|error| Error::Candle {
                        name: name.clone(),
                        source: Box::new(error),
                    })?;
            }
        }
        Ok(self.compare(&variables))
    }

    fn compare(&self, variables: &BTreeMap<String, Var>) -> Mismatch {
        let mut mismatch = Mismatch::default();
        for (name, view) in self.iter() {
            match variables.get(name) {
                None => mismatch.extra.push(name.to_owned()),
                Some(variable) if variable.dims() != view.shape() => {
                    mismatch.misshaped.push((
                        name.to_owned(),
                        variable.dims().to_vec(),
                        view.shape().to_vec(),
                    ));
                }
                Some(_) => {}
            }
        }
        mismatch.missing.extend(variables.keys().filter(|name| self.get(name).is_none()).cloned());
        mismatch
    }
}
