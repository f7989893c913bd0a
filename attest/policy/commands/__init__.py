"""The commands for tuning the policy. This file imports nothing, so that `attest simulate` loads without Django."""
