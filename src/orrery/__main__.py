from orrery.frontends.cli.main import main

main()
