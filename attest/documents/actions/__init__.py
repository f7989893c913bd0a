"""Every change that a person makes to a document. Each function takes the actor, checks them, and records an event."""
