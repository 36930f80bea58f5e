//! Policy and Q networks on Burn, and their saved forms.
