from shiftboss.cli.main import main

main()
