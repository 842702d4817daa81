"""Text to statements: the scanner finds shapes, and the Lark grammars say what each shape is."""
