"""The annotation controller: images, their project, a worker thread and the actions. It imports no widget library."""
