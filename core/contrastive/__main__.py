from contrastive.cli import main

main()
