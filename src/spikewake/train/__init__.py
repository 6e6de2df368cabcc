"""From folders of recordings to an integer model."""
