sluice_add_pytests()
