"""While tests run: note what each relies on."""
