pub(crate) const FUNCTIONS: crate::call::Functions = &[];
