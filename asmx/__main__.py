from asmx.cli import main

main()
