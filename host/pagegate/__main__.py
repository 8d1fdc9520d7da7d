from pagegate.cli.main import main

main()
