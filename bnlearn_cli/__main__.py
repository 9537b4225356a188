from bnlearn_cli.cli.main import run

run()
