"""The service's page: who may reach it, what it can ask for, and its files."""
