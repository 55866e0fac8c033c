from sv.cli.main import main

main()
