"""One module for each way in which a message travels. A sender that fails raises `DeliveryError`."""
