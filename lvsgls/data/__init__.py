"""Images, folders, downloads, splits and the demo set."""
