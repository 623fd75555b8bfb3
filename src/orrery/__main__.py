from orrery.cli.main import main

main()
