from tools_app import moved

moved.install()
