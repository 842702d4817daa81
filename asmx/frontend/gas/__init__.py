"""Files for GNU as: directives, symbols and macros."""
