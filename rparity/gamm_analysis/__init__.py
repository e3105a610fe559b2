"""What `rparity gamm` does: one model by several methods, within strata, and against R."""
