"""Every change that the triage pages make: to the class rules, to the audit's sample, and to what is tracked."""
