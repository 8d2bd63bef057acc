from offline_assistant.cli.main import main

main()
