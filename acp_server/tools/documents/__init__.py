"""Files that the model reads in another form than their bytes. All pure."""
