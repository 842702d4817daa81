"""What `generate_forms.py` adds to iced-x86: the names and the choices of GNU as."""
