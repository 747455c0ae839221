"""Runs tasks about one model on an executor's workers. It knows nothing of what the tasks compute."""
