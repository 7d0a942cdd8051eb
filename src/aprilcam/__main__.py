from aprilcam.cli.main import main

main()
